<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000001">가람반도체</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 사업의 개요</TITLE>
<P>당사는 전기차 인버터에 쓰이는 전력 반도체 모듈을 생산합니다.</P>
</SECTION-1>
<SECTION-1><TITLE>2. 원재료</TITLE>
<P>원재료인 웨이퍼 가격이 올라 반도체 원가가 늘었습니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
