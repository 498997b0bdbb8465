<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000004">라온식품</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 사업의 개요</TITLE>
<P>당사는 냉동 만두와 라면을 만들어 국내에 팔고 수출합니다.</P>
</SECTION-1>
<SECTION-1><TITLE>2. 원재료</TITLE>
<P>밀가루와 식용유 값이 오르면 라면 원가가 커집니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
