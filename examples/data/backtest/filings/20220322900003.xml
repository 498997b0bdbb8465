<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000003">다온해운</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 사업의 개요</TITLE>
<P>당사는 컨테이너 선박으로 유럽 항로의 화물을 운송합니다.</P>
</SECTION-1>
<SECTION-1><TITLE>2. 운임</TITLE>
<P>해상 운임과 선박 연료 가격이 수익을 좌우합니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
