<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>신규시설투자등</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000004">라온식품</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 투자 내용</TITLE>
<P>냉동 만두 수출을 늘리려고 북미에 공장을 짓습니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
